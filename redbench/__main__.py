from redbench.cli.main import main

main(prog_name="redbench")
