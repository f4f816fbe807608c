"""Tables, plots and an HTML page, made from stored results. This package runs no solver."""

from harness.report.report import Report as Report
