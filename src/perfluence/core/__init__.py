"""What every floor needs: errors, numbers and units, the registry, progress and type aliases."""
