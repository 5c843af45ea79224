// Arguments for the cases that have no point of their own. All move with `a`, each element at its
// own rate, so the derivative in `a` tests every element of the gradient. Those ending in 0 are data.
real s = 1.3 + 0.4 * a;
real t = -0.6 + 0.7 * a;
vector[3] u0 = [0.4, -1.1, 0.7]';
vector[3] u = u0 + a * [0.9, 0.3, -0.5]';
vector[3] v = [-0.8, 0.25, 1.6]' + a * [-0.2, 1.1, 0.6]';
row_vector[3] r = [1.2, -0.3, 0.5] + a * [0.45, -0.7, 0.8];
vector[2] w = [0.6, -1.4]' + a * [-1.3, 0.35]';
array[4] real z = {0.5 + 0.3 * a, -1.7 + a, 2.2 - 0.6 * a, 0.9 + 1.4 * a};
vector[3] p = softmax(v);
vector[3] cuts = cumulative_sum(exp(u)) - 2;
matrix[3, 3] A0 = [[0.3, -1.2, 0.8], [1.5, 0.4, -0.6], [-0.7, 0.9, 1.1]];
matrix[3, 3] A = A0 + a * [[0.5, 0.2, -0.9], [-0.4, 1.3, 0.6], [0.8, -0.1, 0.7]];
matrix[3, 2] B0 = [[1.4, -0.5], [0.2, 0.9], [-1.1, 0.6]];
matrix[3, 2] B = B0 + a * [[-0.3, 0.8], [1.2, 0.1], [0.4, -0.7]];
matrix[3, 3] L0 = [[1.2, 0, 0], [-0.4, 0.8, 0], [0.5, 0.3, 1.5]];
matrix[3, 3] L = [[1.2 + a, 0, 0], [-0.4 + 0.6 * a, 0.8 - 0.3 * a, 0], [0.5 - a, 0.3 + 0.2 * a, s]];
matrix[3, 3] S0 = L0 * L0';
matrix[3, 3] S = L * L';
matrix[3, 3] T = A * A' + S0;
matrix[3, 3] C = [[1, 0, 0], [sin(t), cos(t), 0], to_row_vector(u) / sqrt(dot_self(u))];
matrix[3, 3] P = [p', softmax(u)', softmax(r')'];
matrix[5, 4] X0 = [[0.3, 1, -2, 0], [1.1, 0, 0.4, 0.8], [-0.6, 1, 0, 1.3], [0, 0, 0.7, -0.2], [2, 1, 1, 0.5]];
