"""What is wrong with a delivery or a corpus."""
