"""Any source or reference file becomes one `CodeSet`."""
