"""What a cell means, whichever way it came: missing, a number, a date or time, or a category."""
