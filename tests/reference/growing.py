"""The default learner's equations in plain float64 NumPy. Scores have shape (outputs, rows)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from evergrow.kernels.embedding import ABSENCE, FARTHEST, NUMBER


def chances(scores):
    scores = scores.astype(float)
    return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)


def derivatives(scores, y, weights):
    p = chances(scores)
    targets = y[None] if len(scores) == 1 else np.eye(len(scores))[:, y]
    return weights * (targets - p), weights * p * (1 - p)


def loss(scores, y, weights):
    if len(scores) == 1:
        scores = np.vstack([0 * scores, scores])
    scores = scores.astype(float)
    return weights @ (np.logaddexp.reduce(scores) - scores[y, np.arange(len(y))])


def embed(metric, X):
    cells = X[:, metric.sources]
    numbers = np.nan_to_num(np.clip((cells - metric.centres) * metric.scales, -FARTHEST, FARTHEST))
    flags = np.where(metric.codes == ABSENCE, np.isnan(cells), cells == metric.codes)
    u = np.where(metric.codes == NUMBER, numbers, flags)
    Z = metric.weights * u / (1 + metric.squash * np.abs(u)) ** 0.75
    return Z if metric.rotation is None else Z @ metric.rotation


def squared_distances(Z, centres):
    return np.square(Z[:, None].astype(float) - centres).sum(axis=2)


def responses(Z, centres, sharpness):
    return 2.0 ** (-sharpness * squared_distances(Z, centres))


def network_outputs(network, X):
    """Shape (rows, classes), before the gain."""
    neurons, metric = network.neurons, network.metric
    H = responses(embed(metric, X), embed(metric, neurons.centres), neurons.sharpness)
    return H @ neurons.weights + network.bias


def penalised_optimum(H, penalty, start, y, weights):
    """The scores, and the loss plus the penalty, where those are least."""

    def cost(flat):
        W = flat.reshape(len(start), -1)
        scores = start + W @ H.T
        gradient = W @ penalty - derivatives(scores, y, weights)[0] @ H
        return loss(scores, y, weights) + np.sum(W @ penalty * W) / 2, gradient.ravel()

    found = minimize(cost, np.zeros(len(start) * len(penalty)), jac=True, method="BFGS")
    return start + found.x.reshape(len(start), -1) @ H.T, found.fun


def feature_values(features, X):
    """Shape (features, rows)."""
    values = []
    for source, start, size, fill in zip(*features[:4], strict=True):
        missing, *known = features.table[start : start + size] if size else [fill]
        by_code = dict(enumerate(known))
        values.append(
            [missing if np.isnan(x) else by_code.get(x, fill) if size else x for x in X[:, source]]
        )
    return np.array(values, float)


def bins(values, edges):
    return (values[:, :, None] > edges[:, None]).sum(axis=2)


def leaves_of(values, questions, thresholds):
    leaves = np.zeros(values.shape[1], int)
    for question, threshold in zip(questions, thresholds, strict=True):
        leaves = 2 * leaves + (values[question] > threshold)
    return leaves


def forest_outputs(forest, X):
    """Shape (rows, classes), before the gain."""
    values = feature_values(forest.features, X)
    trees = zip(forest.leaves.astype(float), forest.questions, forest.thresholds, strict=True)
    return sum(leaves[leaves_of(values, *tree)] for leaves, *tree in trees)


def slot_outputs(predictor, X):
    """Shape (rows, slots, classes). The prior has the first slot."""
    outputs = np.zeros((len(X), len(predictor.slots), len(predictor.prior)))
    outputs[:, 0] = predictor.prior
    for slot, layers in enumerate(predictor.slots):
        for layer in layers:
            of = forest_outputs if hasattr(layer, "leaves") else network_outputs
            outputs[:, slot] += layer.gain * of(layer, X)
    return outputs


def sampling_chances(residuals, wanted, evenness):
    sizes = np.linalg.norm(residuals.astype(float), axis=0)
    priorities = np.sqrt(sizes**2 + evenness * sizes.mean() ** 2) * (sizes > 0)
    return np.minimum(wanted * priorities / priorities.sum(), 1)


def split_gain(nodes, residuals, curvatures, ridge):
    """The sum over nodes of |G|^2 / (H + ridge). `curvatures` has one number a row."""
    sums = np.array([np.bincount(nodes, each) for each in residuals])
    return np.sum(np.square(sums).sum(axis=0) / (np.bincount(nodes, curvatures) + ridge))


def cut_gains(nodes, column, n_bins, residuals, curvatures, ridge):
    """The gain of each cut of a binned column, asked of every node."""
    splits = (2 * nodes + (column > cut) for cut in range(n_bins))
    return np.array([split_gain(split, residuals, curvatures, ridge) for split in splits])


def leaf_values(leaves, depth, residuals, curvatures, ridge, heredity):
    """Shape (leaves, outputs): from the root down, Newton steps drawn to the parent's."""
    parents = np.zeros((1, len(residuals)))
    for level in range(depth + 1):
        members = np.eye(2**level)[leaves >> (depth - level)].T
        values = members @ residuals.T + ridge * heredity * parents
        values /= members @ curvatures.T + ridge
        parents = np.repeat(values, 2, axis=0)
    return values


def gain_step(outputs, label, weight, gains, curvature, memory, inertia):
    """For outputs of shape (slots, classes): the new curvature, and the exact Newton step."""
    p = softmax(gains @ outputs)
    slopes = outputs[:, label] - outputs @ p
    hessian = outputs @ (np.diag(p) - np.outer(p, p)) @ outputs.T
    kept = 1 - (1 - memory) * min(weight, 1)
    curvature = kept * curvature + weight * (np.outer(slopes, slopes) + hessian) / 2
    return curvature, np.linalg.solve(curvature + inertia * np.eye(len(gains)), weight * slopes)


def step_residuals(prior, base, own, label, pace):
    return np.eye(len(prior))[label] - softmax(prior + pace.lean * (base - prior) + own)


def stepped_leaves(forest, X, y, weights, prior, base, pace):
    """From empty leaves: their values after stepping on each row, and the rows' outputs before."""
    values, trees = feature_values(forest.features, X), np.arange(len(forest.leaves))
    questions = zip(forest.questions, forest.thresholds, strict=True)
    paths = np.array([leaves_of(values, *tree) for tree in questions]).T
    leaves, seen, outputs = np.zeros(forest.leaves.shape), np.zeros(forest.leaves.shape[:2]), []
    for path, label, weight, scores in zip(paths, y, weights, base, strict=True):
        outputs.append(leaves[trees, path].sum(axis=0))
        residuals = step_residuals(prior, scores, outputs[-1], label, pace)
        leaves *= pace.fading
        if (size := residuals[label]) * weight >= pace.surprise:
            seen[trees, path] += weight * size * (1 - size)
            rates = pace.rate * weight / len(trees) / np.sqrt(1 + pace.focus * seen[trees, path])
            leaves[trees, path] += np.outer(rates, residuals)
    return leaves, np.array(outputs)


def grown_neurons(Z, y, weights, prior, base, pace, places, nearest):
    """From no neurons: the last ones' rows, sharpness and weights, and the rows' outputs before."""
    rows, sharpness, W, outputs = np.arange(0), np.zeros(0), np.zeros((0, len(prior))), []
    for i, (label, weight) in enumerate(zip(y, weights, strict=True)):
        squares = squared_distances(Z[[i]], Z[rows])[0]
        outputs.append(2.0 ** (-sharpness * squares) @ W)
        residuals = step_residuals(prior, base[i], outputs[-1], label, pace)
        W = W * pace.fading
        if residuals[label] * weight >= pace.surprise:
            rival = squares[y[rows] != label].min(initial=np.inf)
            own = max(pace.focus / (rival + nearest), pace.sharpness)
            rows, sharpness = np.append(rows, i)[-places:], np.append(sharpness, own)[-places:]
            W = np.vstack([W, pace.rate * weight * residuals])[-places:]
    return rows, sharpness, W, np.array(outputs)
