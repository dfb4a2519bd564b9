"""What a trusted curator reads, and what an analyst reads of its releases."""
