"""Models of counts that have more zeros than their distribution gives."""
