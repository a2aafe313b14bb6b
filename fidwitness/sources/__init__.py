"""A folder, archive or array becomes names, labels and pixels."""
