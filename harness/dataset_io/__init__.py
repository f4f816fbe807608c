"""Opening, exporting and summarizing the datasets of any registered benchmark."""
