// `target()` sees the Jacobian and every term so far.
parameters {
  real<lower=0> s;
  vector[2] x;
}
model {
  target += normal_lpdf(x | 0, s);
  if (x[1] > 0) {
    target += -s;
  }
  target += -0.1 * square(target());
}
