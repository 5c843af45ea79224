// Truncation: each side, continuous and discrete, single and vectorised.
// The normal is left out because Stan only approximates the slope of `normal_lcdf`.
functions {
  real decay_lpdf(real y, real rate) {
    return log(rate) - rate * y;
  }
  real decay_lcdf(real y, real rate) {
    return log1m_exp(-rate * y);
  }
  real decay_lccdf(real y, real rate) {
    return -rate * y;
  }
}
transformed data {
  vector[3] y = [0.2, 1.1, 0.7]';
  array[3] int n = {2, 5, 3};
}
parameters {
  real mu;
  vector[3] mus;
  real<lower=0> sigma;
  real<lower=0, upper=2> inside;
  real<upper=0> edge;
}
model {
  y[1] ~ logistic(mu, sigma) T[0, ];
  y[2] ~ logistic(mu, sigma) T[ , 2];
  y[3] ~ logistic(mu, sigma) T[edge, 2];
  inside ~ cauchy(mu, sigma) T[0, 2];
  y ~ logistic(mu, sigma) T[-1, 3];
  y ~ cauchy(mus, sigma) T[0, ];
  y[1] ~ logistic(mus, sigma) T[ , 1];
  mu ~ normal(0, 1) T[ , ];
  n[1] ~ poisson(sigma) T[2, ];
  n[2] ~ poisson(sigma) T[ , 6];
  n[3] ~ poisson(sigma) T[1, 4];
  n ~ poisson(exp(mus)) T[1, 7];
  n ~ binomial(8, inside / 2) T[2, ];
  y[2] ~ decay(sigma) T[0.5, 3];
  y[3] ~ decay(sigma) T[0.5, ];
}
