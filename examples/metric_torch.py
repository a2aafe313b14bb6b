"""FID after each epoch in plain PyTorch: python examples/metric_torch.py [FOLDER OF PNGS]"""

import autoencoder
import torch

import fidwitness

device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
model, batches = autoencoder.model().to(device), autoencoder.batches()
optimiser = autoencoder.optimiser(model)
metric = fidwitness.Metric(autoencoder.real_folder(), pixel_range="0..1")

for epoch in range(autoencoder.EPOCHS):
    for images in batches:
        optimiser.zero_grad()
        (model(images.to(device)) - images.to(device)).square().mean().backward()
        optimiser.step()

    with torch.no_grad():
        for images in batches:
            metric.update(model(images.to(device)))
    print(f"epoch {epoch}: distance {metric.compute().frechet_distance:.3f}")
    metric.reset()
