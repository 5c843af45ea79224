// A log-Gaussian Cox process on a torus. The field is a Matérn one: its (kappa2 − Laplacian) is white noise.
data {
  int<lower=3> n;
  array[n, n] int<lower=0> count;
  real level;
  real<lower=0> kappa2, noise;
}
parameters {
  matrix[n, n] field;
}
model {
  for (i in 1 : n) {
    for (j in 1 : n) {
      real around = field[i % n + 1, j] + field[(i + n - 2) % n + 1, j]
                    + field[i, j % n + 1] + field[i, (j + n - 2) % n + 1];
      target += normal_lpdf((4 + kappa2) * field[i, j] - around | 0, noise);
      count[i, j] ~ poisson_log(level + field[i, j]);
    }
  }
}
