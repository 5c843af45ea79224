// Two modes of unequal weight and width, far apart. `sample` cannot weigh them, and `anneal` can.
parameters {
  vector[2] x;
}
model {
  target += log_mix(0.2, normal_lpdf(x | -6, 1), normal_lpdf(x | 6, 0.5));
}
generated quantities {
  int is_upper = x[1] > 0;
}
