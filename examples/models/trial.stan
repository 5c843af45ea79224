// Recovery in a trial at several clinics. trial.csv is simulated, with effects of −0.03 a year and 0.8 a dose.
data {
  int<lower=1> N, J, K;
  matrix[N, K] X;
  array[N] int<lower=1, upper=J> clinic;
  array[N] int<lower=0, upper=1> recovered;
}
parameters {
  vector[K] beta;
  real<lower=0> spread;
  vector[J] z;
}
transformed parameters {
  vector[J] effect = spread * z;
}
model {
  beta ~ normal(0, 2);
  spread ~ normal(0, 0.5) T[0, ];
  z ~ std_normal();
  recovered ~ bernoulli_logit(X * beta + effect[clinic]);
}
