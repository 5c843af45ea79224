// Precedence, associativity, and arithmetic on ints.
parameters {
  real a;
  real<lower=1> b;
  vector[2] v;
  matrix[2, 2] m;
}
transformed parameters {
  array[14] real scalars = {
    -a ^ 2, -b ^ -a, 2 ^ b ^ 0.5, a - b - 1, a / b / 2, a / b * 3, 2 * -a + +b, 1 - -a,
    7 / 2 * a, -7 / 2 * a, 7 %/% -2 * a, -7 % 4 * a, 2 * 7 %/% 4 * b, 1e-1 * .5 * 2. * a
  };
  array[6] real logic = {
    1 < 2 == 1, !0 + 1, 1 || 0 && 0, 3 > 2 > 1, 0 ? a : 0 ? 1 : b, (a < b) + (a >= b) * 2
  };
  matrix[2, 2] solved = m + diag_matrix([4, 5]');
  array[8] vector[2] vectors = {
    m * v, m' * v, m * v .* v, v ./ (v + 3) * 2, solved \ v * 2, -v .^ 2, (v' / solved)', 1 ./ (3 - v)
  };
  array[4] matrix[2, 2] matrices = {m * m, m .* m, v * v' - a, [[1, a], [b, 4]] * m / b};
  array[3] vector[2] powers = {v ^ 2, b ^ v, 2 / (v + 3)};
  matrix[2, 2] squares = m ^ 2;
  real inner = v' * m * v;
}
model {
  real x = a;
  vector[2] w = v;
  matrix[2, 2] p = m;
  int k = 7;
  x += b;
  x *= a - 1;
  x -= 2 - b;
  x /= b + 1;
  w .*= v + 1;
  w ./= 4 - v;
  w += a;
  w *= b;
  p *= m';
  k /= 2;
  k *= 1 + 1;
  target += -0.01 * (x * k + sum(w) + p[1, 2] + inner) ^ 2;
  target += scalars;
  target += vectors;
  target += matrices;
}
