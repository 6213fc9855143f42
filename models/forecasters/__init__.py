"""The forecasters on which the paper tests its LMA. They share the generators' trainer and store."""
