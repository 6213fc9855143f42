"""From a user's file or frame to rows: layout, numbers, times, series and missing values."""
