"""Results become pages, sheets and exports."""
