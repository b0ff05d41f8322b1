"""What every page and REST route shares: body limits, forms, paging, errors and template tags."""
