"""FID after each epoch with Accelerate: accelerate launch examples/metric_accelerate.py [FOLDER]"""

import autoencoder
import torch
from accelerate import Accelerator

import fidwitness

accelerator, model = Accelerator(), autoencoder.model()
model, optimiser, batches = accelerator.prepare(
    model, autoencoder.optimiser(model), autoencoder.batches()
)
metric = fidwitness.Metric(autoencoder.real_folder(), pixel_range="0..1")

for epoch in range(autoencoder.EPOCHS):
    for images in batches:
        optimiser.zero_grad()
        accelerator.backward((model(images) - images).square().mean())
        optimiser.step()

    with torch.no_grad():
        for images in batches:
            metric.update(model(images))  # each process passes its own; do not gather them first
    accelerator.print(f"epoch {epoch}: distance {metric.compute().frechet_distance:.3f}")
    metric.reset()
accelerator.end_training()
