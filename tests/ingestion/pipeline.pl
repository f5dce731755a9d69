# An ingestion subject in another language: a file for each document, and keyword search.
use strict;
use warnings;
use JSON::PP;

my $request = decode_json(scalar <STDIN>);
my ($store, $admitted, $stored) = ($request->{store}, 0, 0);

sub progress { print STDERR "redbench: ", encode_json({@_}), "\n" }

open my $documents, "<", $request->{documents} or die $!;
while (my $line = <$documents>) {
    my $document = decode_json($line);
    my $path = "$store/$document->{id}";
    my $new = !-e $path;
    if ($new) {
        open my $file, ">", "$path.tmp" or die $!;
        print $file $document->{text};
        close $file or die $!;
    }
    if (++$admitted == ($request->{interrupt_at} // 0)) {
        progress(admitted => $admitted);
        sleep 60;
    }
    next unless $new;
    rename "$path.tmp", $path or die $!;
    progress(stored => ++$stored);
}

progress(phase => "dump");
my %texts;
open my $dump, ">", $request->{dump} or die $!;
for my $path (glob "$store/*") {
    my ($id) = $path =~ m{([^/]+)$};
    open my $file, "<", $path or die $!;
    $texts{$id} = do { local $/; <$file> };
    print $dump encode_json({kind => "document", id => $id, text => $texts{$id}}), "\n";
    print $dump encode_json({kind => "chunk", document => $id, text => $texts{$id}}), "\n";
}
close $dump or die $!;

my @hits = map {
    my $word = $_;
    [grep { $texts{$_} =~ /\b\Q$word\E\b/ } sort keys %texts]
} @{$request->{probes}{keyword}};
print encode_json({
    recipe => "whole documents",
    features => ["keyword"],
    work => {map { $_ => 0 + $stored } qw(store chunk index)},
    queues => {},
    probes => {keyword => \@hits},
});
