"""Records turned into text, Markdown, HTML, CSV and JUnit."""
