"""What several families of estimators are built from."""
