"""Languages, scripts and sentences. No torch."""
