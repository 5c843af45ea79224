// One number for a value of any type. It changes with the type, the shape and the order.
real digest(real x) { return x; }
real digest(int x) { return x + 0.25; }
real digest(vector x) {
  real total = 0.1;
  for (i in 1 : rows(x)) total += sqrt(i + 0.1) * x[i] + 0.01;
  return total;
}
real digest(row_vector x) { return 1.1 * digest(x'); }
real digest(matrix x) {
  real total = 0.2;
  for (i in 1 : rows(x)) for (j in 1 : cols(x)) total += log(i * i + sqrt(j)) * x[i, j] + 0.01 * j;
  return total;
}
real digest(array[] int x) {
  real total = 0.3;
  for (i in 1 : size(x)) total += sqrt(i + 0.3) * digest(x[i]);
  return total;
}
real digest(array[] real x) { return 1.2 * digest(to_vector(x)); }
real digest(array[] vector x) {
  real total = 0.4;
  for (i in 1 : size(x)) total += sqrt(i + 0.4) * digest(x[i]);
  return total;
}
real digest(array[,] real x) { return 1.3 * digest(to_matrix(x)); }
