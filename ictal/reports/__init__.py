"""The HTML reports, their charts, and the traces and sentences that the pages share with them."""
