"""The comments that a review leaves on a pull request, in the Markdown that every forge shows alike."""
