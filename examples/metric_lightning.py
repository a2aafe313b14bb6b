"""FID after each epoch with Lightning: python examples/metric_lightning.py [FOLDER OF PNGS]"""

import autoencoder
import lightning

import fidwitness


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = autoencoder.model()
        self.metric = fidwitness.Metric(autoencoder.real_folder(), pixel_range="0..1")

    def configure_optimizers(self):
        return autoencoder.optimiser(self.model)

    def training_step(self, images):
        return (self.model(images) - images).square().mean()

    def validation_step(self, images):
        self.metric.update(self.model(images))

    def on_validation_epoch_end(self):
        score = self.metric.compute()  # on every rank, as it gathers from them all
        self.metric.reset()
        self.log_dict(score.scalars("val/"))
        self.print(f"epoch {self.current_epoch}: distance {score.frechet_distance:.3f}")


if __name__ == "__main__":
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    trainer = lightning.Trainer(max_epochs=autoencoder.EPOCHS, num_sanity_val_steps=0, **quiet)
    trainer.fit(Module(), autoencoder.batches(), autoencoder.batches())
