"""The default method: SVMs on words, a network on the vector, and neighbours, combined by learned rankers."""
