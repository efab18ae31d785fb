"""Rendering --help. Only typer is imported; click comes in as its dependency."""

import typer

app = typer.Typer(add_completion=False)


@app.command()
def resize(width: int = 80):
    print(width)


app(["--help"])
