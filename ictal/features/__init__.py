"""From channels in microvolts to the classifier's inputs."""
