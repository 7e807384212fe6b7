"""What every part needs from the machine: the instruction set, memory and progress bars."""
