"""The live page and the HTML reports."""
