"""The genetic programming engine: fitness, variation, the three methods, and sums of evolved trees."""
