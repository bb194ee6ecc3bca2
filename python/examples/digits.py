"""Trains a small convolutional network on scikit-learn's 8 x 8 digits, with Adam."""

import math

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from oxyhalide import nd

EPOCHS, BATCH, RATE = 12, 64, 0.005

Weights = dict[str, nd.Array]


def initial_weights(random: nd.Random) -> Weights:
    def layer(*shape: int) -> nd.Array:
        return random.normal(shape, std=math.sqrt(2 / math.prod(shape[1:])), dtype=nd.float32)

    return {
        "first": layer(16, 1, 3, 3),
        "first_bias": nd.zeros((16, 1, 1), dtype=nd.float32),
        "second": layer(32, 16, 3, 3),
        "second_bias": nd.zeros((32, 1, 1), dtype=nd.float32),
        "last": layer(10, 32 * 2 * 2),
    }


def scores(weights: Weights, x: nd.Array) -> nd.Array:
    for name in ("first", "second"):
        x = nd.conv2d(x, weights[name], padding=1) + weights[f"{name}_bias"]
        x = nd.max_pool2d(nd.relu(x), kernel=2)
    return nd.reshape(x, (x.shape[0], -1)) @ weights["last"].T


def loss(weights: Weights, images: nd.Array, labels: nd.Array) -> nd.Array:
    log_chances = nd.log_softmax(scores(weights, images), axis=1)
    return -nd.mean(nd.take_along_axis(log_chances, labels[:, None], axis=1))


def main() -> None:
    digits = load_digits()
    pixels = (digits.images[:, None] / 16).astype("float32")
    split = train_test_split(pixels, digits.target, test_size=0.25, random_state=0)
    images, test_images, labels, test_labels = map(nd.asarray, split)

    random = nd.Random(seed=0)
    weights = initial_weights(random)
    means = {name: nd.zeros_like(array) for name, array in weights.items()}
    squares = {name: nd.zeros_like(array) for name, array in weights.items()}
    steps = 0
    for epoch in range(1, EPOCHS + 1):
        order = nd.argsort(random.uniform(len(labels)))
        for start in range(0, len(labels) - BATCH + 1, BATCH):
            batch = order[start : start + BATCH]
            value, gradients = nd.value_and_grad(loss)(weights, images[batch], labels[batch])
            steps += 1
            rate = RATE * math.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
            for name, gradient in gradients.items():
                means[name] = 0.9 * means[name] + 0.1 * gradient
                squares[name] = 0.999 * squares[name] + 0.001 * gradient**2
                weights[name] -= rate * means[name] / (nd.sqrt(squares[name]) + 1e-8)
        print(f"epoch {epoch}: loss {value:.4f}")

    is_right = nd.argmax(scores(weights, test_images), axis=1) == test_labels
    print(f"test accuracy {nd.count_nonzero(is_right) / is_right.size:.3f}")


if __name__ == "__main__":
    main()
