"""What all recipes share: settings, encoders, the device, epochs and checkpoints."""
