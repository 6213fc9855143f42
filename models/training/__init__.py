"""What every neural generator trains with: the loop, batches, optimisers and input scaling."""
