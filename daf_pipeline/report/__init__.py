"""`report.html`, made from the published tables alone."""
