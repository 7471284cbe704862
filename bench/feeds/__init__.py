"""Loading over BGP and BMP."""
