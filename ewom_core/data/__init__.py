"""Reading of files and web services into tidy, audited tables."""
