"""What every stored file shares: hashes, and their earlier versions."""
