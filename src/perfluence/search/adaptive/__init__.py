"""What tuning and measuring on a budget share: models of what is known, and where to look next."""
