"""Every row, in the order of the table."""

from harness.rows import adapting, analyses, csls, files, mapping, ngram, phrase, text, training, translating, words

FEATURES = files, text, ngram, analyses, words, mapping, csls, training, translating, phrase, adapting
ROWS = [row for feature in FEATURES for row in feature.ROWS]
