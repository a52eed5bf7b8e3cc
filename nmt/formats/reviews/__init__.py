"""A review: sentences side by side, as a workbook or as XLIFF, written and read back."""
