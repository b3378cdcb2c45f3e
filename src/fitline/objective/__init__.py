"""What is minimised: a mean loss plus a penalty."""
