"""The report: a static site of claims, errata and figures, which needs no network."""

from speedcheck.report.site.writer import has_site, prepare_site_directory, write_site

__all__ = ["has_site", "prepare_site_directory", "write_site"]
