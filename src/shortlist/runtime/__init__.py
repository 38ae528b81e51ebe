"""What every package needs to run: refusals, progress, compiled kernels, parallel work and safe files."""
