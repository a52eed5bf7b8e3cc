"""Files, lines of text, devices and threads: what any program needs from the machine."""
