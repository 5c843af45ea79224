parameters {
  real<lower=0> rate;
  matrix[1, 2] m;
}
model {
  rate ~ gamma(4, 2);
  m[1] ~ normal(rate, 1);
}
generated quantities {
  int count = poisson_rng(rate);
}
