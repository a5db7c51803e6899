"""Forwards to the one feature reader."""

from hmmgene.io.annotations.feature_file import FeatureFile as FeatureFile
