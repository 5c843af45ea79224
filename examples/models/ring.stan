// Eight unit normals on a circle of radius 8.
parameters {
  vector[2] x;
}
transformed parameters {
  vector[8] part;
  for (k in 1 : 8) {
    part[k] = normal_lpdf(x | 8 * [cos(k * pi() / 4), sin(k * pi() / 4)]', 1);
  }
}
model {
  target += log_sum_exp(part) - log(8);
}
generated quantities {
  vector[8] share = softmax(part);
}
